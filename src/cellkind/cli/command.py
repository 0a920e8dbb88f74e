"""How a command reads its words and lays out its help."""

from typing import Any

from typer.core import TyperCommand

_REFERENCE_FLAGS = (["-r"], ["--reference"])


class Command(TyperCommand):
    """Help in sections, as plain text: Typer has them only with Rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            name, text = parameter.get_help_record(ctx)  # type: ignore[misc]
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((parameter.metavar or name, text))
            else:
                title = getattr(parameter, "rich_help_panel", None) or "Options"
                sections.setdefault(title, []).append((name, text))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`INPUT -r A B`, which is also what `-r *.h5ad` becomes, must not read B as more cells."""
        after_an_input = args and not args[0].startswith("-")
        words: list[str] = []
        for word in args:
            if after_an_input and words[-2:-1] in _REFERENCE_FLAGS and not word.startswith("-"):
                words.append("-r")
            words.append(word)
        return super().parse_args(ctx, words)
