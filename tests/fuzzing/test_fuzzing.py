import subprocess
import sys

import pytest

INPUTS = 500


@pytest.mark.parametrize("target", ["rules", "importers", "pages"])
def test_damaged_input_is_read_or_refused_within_the_caps_on_time_and_memory(target, tmp_path):
    command = [sys.executable, "-m", "tests.fuzzing", target, tmp_path, "0", str(INPUTS)]
    fuzzed = subprocess.run(command, capture_output=True, text=True)
    assert fuzzed.returncode == 0, f"{list(tmp_path.iterdir())}: {fuzzed.stderr}"
    assert 0 < int(fuzzed.stdout) < INPUTS
