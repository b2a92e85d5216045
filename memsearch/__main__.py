"""Where the program starts, as `memsearch` and as `python -m memsearch`."""


def main() -> None:
    from memsearch import cli

    cli.main()


if __name__ == "__main__":
    main()
