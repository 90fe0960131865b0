"""`python -m retrieval.cli`, for where the `shapemover` script is not on the path."""

from retrieval.cli import main

main()
