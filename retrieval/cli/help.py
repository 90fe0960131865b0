"""Click's classes, with the layout of our `--help`: commands by job, headings, and examples."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import click

INTERRUPTED = 130  # what a shell reports of a program that Ctrl+C ended

Function = TypeVar("Function", bound=Callable[..., Any])


class Option(click.Option):
    """An option that can begin a section of its command's help."""

    heading: str | None = None

    def get_help_extra(self, ctx: click.Context) -> Any:
        """Leave out ranges such as `x>=1`, which the error for a wrong value states."""
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)
        return extra


option = partial(click.option, cls=Option, show_default=True)


def heading(title: str) -> Callable[[Function], Function]:
    """List the options below this decorator, as far as the next heading, under `title`."""

    def mark(function: Any) -> Any:
        function.__click_params__[-1].heading = title
        return function

    return mark


class Command(click.Command):
    """A command with `examples`, each of which is what a user would type after its name."""

    def __init__(self, *arguments: Any, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.examples = [f"shapemover {self.name} {words}".strip() for words in examples]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        title = "Options"
        sections: dict[str, list[click.Option]] = {title: []}
        for one in self.params:
            if isinstance(one, Option):
                title = one.heading or title
                sections.setdefault(title, []).append(one)
        sections["Options"] += filter(None, [self.get_help_option(ctx)])
        for title, options in sections.items():
            with formatter.section(title):
                formatter.write_dl([row for one in options if (row := one.get_help_record(ctx))])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if len(self.examples) > 1 else "Example"):
            for example in self.examples:
                formatter.write(f"  {example}\n")  # never wrapped, so that it can be copied


class Application(click.Group):
    """Commands, listed under the title of each of `jobs`."""

    command_class = Command

    def __init__(self, *arguments: Any, jobs: Mapping[str, Sequence[str]], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.jobs = jobs

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, names in self.jobs.items():
            with formatter.section(title):
                for name in names:
                    command: Any = self.commands[name]
                    summary = command.help.partition("\n")[0]
                    formatter.write(f"  {name:{width}}  {summary}\n")
                    formatter.write(f"  {'':{width}}    $ {command.examples[0]}\n")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
