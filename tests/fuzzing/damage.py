"""Seeded damage to bytes, to the files inside an archive, and to JSON."""

import io
import re
import zipfile

PIECES = [
    *(b'"', b",", b"\t", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b"\\", b"\\ud800", b"&#xD800;", b"null"),
    *(b"<", b">", b"<!--", b"</div>", b"<div>" * 400, b"<blockquote>" * 400, b"[" * 5000, b'{"a":' * 5000),
    *(b"9" * 5000, b" " * 20_000, b"," * 20_000, b'"' * 20_000, b"a" * 20_000, b"1-" * 10_000, b"\xff\xff\xff\x7f"),
]
NUMBERS = [b"0", b"-1", b"1048576", b"4294967295", b"9" * 20, b"1e999"]
VALUES = [None, True, -1, 2**70, 1e308, "", "\0", "\ud800", "hate", "a" * 30_000, [], {}, [[]], [0] * 5000, {"a": [0]}]


def damaged(content, chance):
    for _ in range(chance.choice([1, 1, 2, 6])):
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice([0, 0, 1, 20])
        piece = chance.choice([*PIECES, content[start:end] * 2, b""])
        if (way := chance.random()) < 0.3:
            # Binary formats hold offsets, and are refused at once if their length changes.
            piece = chance.randbytes(chance.choice([1, 1, 4]))
            end = start + len(piece)
        elif way < 0.5 and (numbers := list(re.finditer(rb"\d+", content))):
            (start, end), piece = chance.choice(numbers).span(), chance.choice(NUMBERS)
        content = content[:start] + piece + content[end:]
    return content


def damaged_inside(content, chance):
    """A sound archive with one damaged file."""
    with zipfile.ZipFile(io.BytesIO(content)) as sound, zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        names = sound.namelist()
        chosen = chance.choices(names, [10 if "sheet1" in name else 1 for name in names])[0]
        for name in names:
            archive.writestr(name, damaged(sound.read(name), chance) if name == chosen else sound.read(name))
    return copy.getvalue()


def damaged_data(node, chance):
    """Valid JSON, with one value replaced, repeated or left out."""
    if not node or not isinstance(node, dict | list) or chance.random() < 0.1:
        return chance.choice([*VALUES, node * 200 if isinstance(node, list) else node])
    copy, key = node.copy(), chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    copy[key] = damaged_data(node[key], chance)
    if chance.random() < 0.05:
        del copy[key]
    return copy
