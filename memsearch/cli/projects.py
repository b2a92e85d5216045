"""`init`, `scan` and `projects`."""

from collections.abc import Sequence
from dataclasses import replace

import click
import wcwidth

from memsearch.cli.arguments import given_to_parent, json_option
from memsearch.cli.display import padded, print_plan
from memsearch.cli.output import is_interactive, note, print_json, printable, say, short_path, styled, warn
from memsearch.notes import scan as scanning
from memsearch.projects.identity import Project
from memsearch.projects.scanner import EDITABLE, STATUSES, Description
from memsearch.stores.workspace import Workspace
from memsearch.text.words import counted


@click.command("init")
@click.option("--global", "is_global", is_flag=True, help="Create the BMAD+ brain, for memory that all projects share.")
@click.option("--dry-run", is_flag=True, help="Show what would be created, and change nothing.")
@json_option
def init_command(is_global: bool, dry_run: bool, as_json: bool) -> None:
    """Create this project's memory files, and register it.

    A file that exists is never overwritten, so it is safe to run again.
    """
    done = (scanning.init_brain if is_global else scanning.init_project)(Workspace(), dry_run=dry_run)
    if as_json:
        name = done.project.name if done.project else None
        print_json({"run": done.run, "folder": done.folder, "project": name, **done.stubs._asdict()})
        return
    if dry_run:
        print_plan(done.plan)
    for path in done.stubs.kept:
        say(f"kept     {styled(short_path(path))}")
    if not dry_run:
        for path in done.stubs.created:
            say(f"created  {styled(short_path(path))}")
        say(styled(f"Registered {done.project.name}." if done.project else f"The brain is {short_path(done.folder)}."))


@click.command("scan")
@click.argument("folder", metavar="DIR", default=".", type=click.Path(exists=True, file_okay=False))
@click.option("-y", "--yes", is_flag=True, help="Register every project found, without asking.")
@click.option("--init", "with_stubs", is_flag=True, help="Also create the memory files that your own projects lack.")
@json_option
def scan_command(folder: str, yes: bool, with_stubs: bool, as_json: bool) -> None:
    """Find the projects under a folder, and register those that you confirm.

    Without a terminal and without --yes, it only lists them.
    """
    workspace = Workspace()
    found = scanning.scan(workspace, folder)
    may_ask = is_interactive() and not as_json
    if not as_json:
        _print_table(found, f"No projects under {printable(folder)}.")
    choices = [scanning.Choice(project) for project in found] if yes else _ask(found) if found and may_ask else []
    done = scanning.register_scanned(workspace, choices, with_stubs=with_stubs)
    warn(done.warnings)
    if as_json:
        projects = [replace(project, registered=True) if yes else project for project in found]
        print_json({"projects": projects, "run": done.run, "written": done.written})
    elif choices:
        written = f", and wrote {counted(len(done.written), 'file')} (`memsearch log {done.run}`)" if done.run else ""
        say(f"Registered {counted(len(choices), 'project')}{written}.")
    elif found:
        note("Nothing was registered." + ("" if may_ask else " To register them all, add --yes."))


@click.group("projects", invoke_without_command=True, subcommand_metavar="[COMMAND] [ARGS]...")
@json_option
def projects_command(as_json: bool) -> None:
    """List the known projects, or remove or trust one."""
    if click.get_current_context().invoked_subcommand:
        return
    projects = scanning.list_projects(Workspace())
    if as_json:
        print_json({"projects": projects})
    else:
        _print_table(projects, "No projects are known yet. To find yours, run: memsearch scan DIR", are_known=True)


@projects_command.command("remove")
@click.argument("project")
@json_option
def remove_command(project: str, as_json: bool) -> None:
    """Forget a project, by name, id or path. Its files stay as they are."""
    _report("removed", scanning.remove_project(Workspace(), project), as_json)


@projects_command.command("trust")
@click.argument("project")
@json_option
def trust_command(project: str, as_json: bool) -> None:
    """Treat a project as your own: let passes use it, and follow imports that leave it."""
    _report("trusted", scanning.trust_project(Workspace(), project), as_json)


def _report(verb: str, projects: Sequence[Project], as_json: bool) -> None:
    if as_json or given_to_parent("as_json"):
        print_json({verb: [project.root for project in projects]})
    else:
        for project in projects:
            say(styled(f"{verb.capitalize()} {project.name} ({short_path(project.root)})."))


def _ask(projects: Sequence[Description]) -> list[scanning.Choice]:
    question = f"Register {counted(len(projects), 'project')}: [a]ll, [n]one, or [c]hoose and edit?"
    answer = _prompt_letter(question, "anc")
    if answer != "c":
        return [scanning.Choice(project) for project in projects if answer == "a"]
    choices = []
    for project in projects:
        answer = _prompt_letter(f"{project.name} ({short_path(project.path)}): [y]es, [s]kip or [e]dit?", "yse")
        if answer != "s":
            choices.append(scanning.Choice(project, _ask_edits(project) if answer == "e" else {}))
    return choices


def _prompt_letter(question: str, letters: str) -> str:
    """The first letter is the default. A whole word counts as its initial."""
    while True:
        answer: str = click.prompt(printable(question), default=letters[0], prompt_suffix=" ").strip().lower()
        if answer and answer[0] in letters:
            return answer[0]


def _ask_edits(project: Description) -> dict[str, str]:
    edits = {}
    for field in EDITABLE:
        shown = printable(getattr(project, field) or "")
        kind = click.Choice(STATUSES) if field == "status" else str
        answer = click.prompt(f"  {field}", default=shown, type=kind, show_default=bool(shown)).strip()
        if answer and answer != shown:
            edits[field] = answer
    return edits


def _print_table(projects: Sequence[Description], if_empty: str, *, are_known: bool = False) -> None:
    if not projects:
        say(if_empty)
        return
    rows: list[tuple[str, ...]] = [("NAME", "ID", "STACK", "STATUS", "MODIFIED", "PATH", "")]
    rows += [_row(project, are_known) for project in projects]
    table = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(wcwidth.width, column)) for column in zip(*table, strict=True)]
    for row in table:
        line = "  ".join(padded(cell, width) for cell, width in zip(row, widths, strict=True))
        say(styled(line.rstrip(), bold=True) if row is table[0] else line.rstrip())
    if not all(project.own or project.refusal for project in projects):
        note("Someone else's: it has a remote, and no commit of yours. To vouch for one: memsearch projects trust NAME")


def _row(project: Description, are_known: bool) -> tuple[str, ...]:
    stack = ", ".join(filter(None, (project.stack, project.framework, project.database)))
    remarks = {
        "missing": project.missing,
        "someone else's": not (project.own or project.refusal),
        project.refusal or "": project.refusal,
        f"was at {', '.join(map(short_path, project.former_paths))}": project.former_paths,
        "not registered" if are_known else "registered": project.registered != are_known,
        project.notes or "": project.notes,
    }
    remark = "; ".join(words for words, holds in remarks.items() if holds)
    modified = project.last_modified or "-"
    return project.name, project.id, stack or "-", project.status, modified, short_path(project.path), remark
