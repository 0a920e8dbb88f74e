"""The commands, and how each of them ends."""

import gc
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from cellkind.cli import analysis, reference, study, view
from cellkind.cli.command import Command
from cellkind.cli.display import printable, showing_progress
from cellkind.errors import CellkindError

INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (analysis.run, analysis.annotate, analysis.demo, view.view, *study.COMMANDS):
    app.command(cls=Command)(command)
app.add_typer(reference.app, name="reference")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("cellkind", version("cellkind"))
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """From single-cell RNA-seq counts to named cell types. Try: cellkind demo"""
    context.with_resource(showing_progress())


def execute(arguments: list[str] | None = None) -> int:
    """Run one command, by default this process's, and return its exit status."""
    try:
        app(arguments, prog_name="cellkind")
    except SystemExit as end:
        return int(end.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except CellkindError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
    except MemoryError:
        print("Error: out of memory. An h5ad or zarr input can use --on-disk.", file=sys.stderr)
    return 1


def main() -> NoReturn:
    """The entry point."""
    # The libraries make a million objects on import, none of them garbage.
    gc.set_threshold(100_000, 50, 100)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    status = execute()  # only if Typer reads the words itself does it expand * and ~ on Windows
    if status == INTERRUPTED:
        print("Stopped.", file=sys.stderr, flush=True)
        os._exit(status)  # without waiting for the threads to finish their blocks
    gc.freeze()  # collecting them all at exit would take a tenth of a small run
    sys.exit(status)
