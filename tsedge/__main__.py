"""Where `tsedge` and `python -m tsedge` start."""

from tsedge.cli import interrupts


def main() -> None:
    interrupts.hold()  # Ctrl-C during the next import would end in a traceback
    from tsedge.cli.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
