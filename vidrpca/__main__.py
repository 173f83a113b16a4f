"""`python -m vidrpca`."""

from vidrpca.cli.main import program

if __name__ == "__main__":
    program()
