"""Times `import_data` and `export_data` as whole commands, and measures their peak memory.

`--scale 10` repeats the work at ten times the size, to show that memory stays flat.
"""

import csv
import os
import random
import subprocess
import time
from pathlib import Path

from benchmarks import support

POSTS = 100_000


def run(work: str, target: str, *arguments: object) -> None:
    start = time.perf_counter()
    command = [*support.WORKBENCH, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    support.report(work, time.perf_counter() - start, "s", target)
    support.report("    processor time", usage.ru_utime + usage.ru_stime, "s")
    support.report("    peak memory", usage.ru_maxrss / 1024, "MB", "under 300 MB" if work.startswith("Export") else "")


def write_posts(path: Path, shared: Path, size: int) -> None:
    """The peers' file: an id, a text and two more columns."""
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["pid", "text", "kind", "uncertainty"])
        for index, text in enumerate(support.corpus(shared, size)):
            writer.writerow([f"p{index}", text, "2. offensive", round(rng.random(), 6)])


def write_answers(path: Path, fields: dict[str, list[int]], size: int) -> None:
    """Two judgements each for half of the posts. Three fields are drawn at random, as for the peers."""
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "annotator", *fields])
        for index in range(size):
            picked = rng.sample(list(fields), 3)
            answers = [rng.choice(codes[1:]) if name in picked else codes[0] for name, codes in fields.items()]
            writer.writerow([f"p{index // 2}", f"rater {index % 8}", *answers])


def measure(home: Path, shared: Path, scale: int, formats: list[str]) -> None:
    from annotation.core.scheme_format import builtin_scheme
    from annotation.projects.services import create_project

    size = POSTS * scale
    project = create_project(f"files-{scale}", builtin_scheme("forum14"), overlap=2)
    write_posts(home / "posts.csv", shared, size)
    write_answers(home / "answers.csv", {field.name: field.codes for field in project.scheme.fields}, size)
    run(f"Import {size:,} posts from CSV", f"{4.7 * scale:g} s", "import_data", project, home / "posts.csv", "--id=pid")
    run(f"Import {size:,} annotations of 14 fields", "", "import_data", project, home / "answers.csv")
    for format in formats:
        for kind in ("annotations", "labels"):
            target = f"{2.8 * scale:g} s" if format != "xlsx" else ""
            output = f"--output={home}/out.{format}"
            run(f"Export {size:,} rows of {kind} as {format}", target, "export_data", project, kind, output)


def main() -> None:
    parser = support.parser(__doc__)
    parser.add_argument("--scale", type=int, nargs="+", default=[1], help="multiples of 100,000 posts")
    parser.add_argument("--formats", nargs="+", default=["csv", "jsonl", "parquet"])
    options = parser.parse_args()
    home = support.scratch_home()
    for scale in options.scale:
        measure(home, options.shared, scale, options.formats)


if __name__ == "__main__":
    main()
