"""The first `demo`, with nothing compiled, and the second, beside an earlier release.

python benchmarks/first_run.py DATA --earlier CHECKOUT
"""

from harness import HERE, RELEASE, arguments, fresh, print_table, run


def row(name, release, work):
    env = {"PYTHONPATH": str(release), "NUMBA_CACHE_DIR": str(fresh(work / "kernels"))}
    demo = (*RELEASE, "demo")
    first, second = (run(*demo, fresh(work / "demo"), env=env).seconds for _ in range(2))
    return name, f"{first:.1f} s", f"{second:.1f} s", f"{first - second:.1f} s"


if __name__ == "__main__":
    given = arguments(__doc__, earlier=HERE)
    releases = {"now": HERE, "earlier": given.earlier}
    print_table(
        ["release", "first", "second", "compiling"],
        (row(name, release, given.work) for name, release in releases.items()),
    )
