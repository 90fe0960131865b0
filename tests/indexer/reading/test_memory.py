import io
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image

from indexer.errors import ImageError
from indexer.reading import budget
from indexer.reading.budget import MEMORY_BUDGET, check_memory, claim, turn
from indexer.reading.decode import decode
from indexer.reading.formats import MAX_PIXELS
from indexer.reading.memory import memory_needed, most_memory_needed

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
STATUS = """
import re, resource, sys
from indexer.errors import ImageError
from indexer.reading.decode import decode
def status(name):
    return 1024 * int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
"""
UNDER_A_CAP = """
import PIL.WebPImagePlugin, PIL.Jpeg2KImagePlugin, indexer.reading.tiff
resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + 150_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(resource.getrusage(0)[:2])) + 3,) * 2)
for path in sys.argv[1:]:
    try:
        decode(path)
    except ImageError as error:
        print(error)
"""
PEAK = """
before = status("VmRSS")
decode(sys.argv[1])
print(status("VmHWM") - before)
"""


def saved(side, kind, mode="RGB", **options):
    file = io.BytesIO()
    Image.new(mode, (side, side), "white").save(file, kind, **options)
    return file.getvalue()


def run(code, *paths):
    command = [sys.executable, "-c", STATUS + code, *paths]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def overstated(folder, side):
    """Small files whose headers state `side` by `side` pixels."""
    webp, codestream = saved(8, "WEBP", lossless=True), saved(8, "JPEG2000", no_jp2=True)
    size = ((side - 1) << 14 | side - 1).to_bytes(4, "little")
    (folder / "a.webp").write_bytes(webp[:21] + size + webp[25:])
    (folder / "a.j2k").write_bytes(
        codestream[:8] + struct.pack(">II", side, side) + codestream[16:]
    )
    tifffile.imwrite(folder / "a.tif", np.zeros((8, 8, 3)), photometric="rgb")
    with tifffile.TiffFile(folder / "a.tif", mode="r+") as tiff:
        for name in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[name].overwrite(side)
    return sorted(folder.iterdir())


@linux_only
def test_a_file_that_would_pass_the_budget_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    causes = run(UNDER_A_CAP, *overstated(tmp_path, 9_900))
    assert len(causes) == 3
    assert all("(the limit is 1.6 GB): raise --max-pixels to " in cause for cause in causes)


def test_the_limit_that_a_refusal_advises_is_enough():
    with pytest.raises(ImageError, match=r"2\.5 GB") as refusal:
        check_memory(2_430_000_000, MAX_PIXELS)
    check_memory(2_430_000_000, int(str(refusal.value).split()[-1]))


@linux_only
@pytest.mark.parametrize(("kind", "options"), [("WEBP", {"method": 0}), ("JPEG2000", {})])
def test_the_estimate_is_above_the_peak_and_near_it(kind, options, tmp_path):
    (tmp_path / "page").write_bytes(saved(2200, kind, **options))
    (peak,) = map(int, run(PEAK, tmp_path / "page"))
    assert peak < memory_needed(tmp_path / "page") < 2.5 * peak


def test_what_will_be_refused_needs_nothing(tmp_path):
    assert not any(map(memory_needed, [*overstated(tmp_path, 9_900), tmp_path / "missing", b"x"]))
    assert memory_needed(tmp_path / "a.webp", max_pixels=2 * MAX_PIXELS) > MEMORY_BUDGET


def test_a_small_file_of_a_costly_format_is_not_hidden_by_larger_files(tmp_path):
    costly = overstated(tmp_path, 5000)[-1]
    files = [*((f"{number}.png", 10**6) for number in range(100)), (costly.name, 50)]
    assert most_memory_needed(tmp_path, files, MAX_PIXELS) == memory_needed(costly) > 4e8


def test_threads_hold_no_more_pictures_than_the_budget_allows(monkeypatch):
    content, counts, holding = saved(400, "PNG"), [], []
    monkeypatch.setattr(budget, "MEMORY_BUDGET", int(2.5 * memory_needed(content)))

    def upload(_):
        with turn():
            holding.append(decode(content))
            time.sleep(0.05)
            counts.append(len(holding))
            holding.pop()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(upload, range(8)))
    assert max(counts) == 2


def test_threads_that_ask_for_more_or_fail_do_not_block_each_other():
    both = threading.Barrier(2, timeout=10)

    def grow(_):
        with pytest.raises(ImageError, match="cut off"), turn():
            claim(MEMORY_BUDGET // 2, MAX_PIXELS)
            both.wait()
            claim(MEMORY_BUDGET, MAX_PIXELS)
            decode(saved(400, "PNG")[:-200])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(grow, range(2), timeout=10))
