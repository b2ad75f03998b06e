"""`python -m xlab`."""

from xlab.cli import main

main()
