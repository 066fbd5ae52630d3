"""The commands that manage people. They need no image library."""

import json
from collections import defaultdict
from contextlib import closing

import click

from device.cli.context import Options
from device.control import submit
from device.errors import Refused
from device.store.changes import Arm, Promote, Remove
from device.store.names import clean_name
from device.store.roster import Roster


@click.group()
def people() -> None:
    """List, promote and remove people."""


@people.command("list")
@click.option("--json", "as_json", is_flag=True, help="An array of objects.")
@click.pass_obj
def list_people(options: Options, as_json: bool) -> None:
    """Everyone who is enrolled, with their fingers."""
    roster = Roster()
    with closing(options.state.open()) as db:
        roster.refresh(db)
    fingers = defaultdict(list)
    for finger in roster.fingers.values():
        fingers[finger.person_id].append(finger.name)
    everyone = [
        (person, sorted(fingers[person_id]))
        for person_id, person in sorted(roster.people.items(), key=lambda p: p[1].name.casefold())
    ]
    if as_json:
        rows = [{"name": p.name, "fingers": names, "admin": p.admin} for p, names in everyone]
        click.echo(json.dumps(rows))
    elif everyone:
        width = max(len(person.name) for person, _ in everyone)
        click.echo(
            "\n".join(
                f"{p.name:{width}}  {'admin' if p.admin else '':5}  {', '.join(names) or '-'}"
                for p, names in everyone
            )
        )
    else:
        click.echo("Nobody is enrolled.", err=True)


@people.command()
@click.argument("person")
@click.option("--finger", metavar="NAME", help="Remove only this finger.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.pass_obj
def remove(options: Options, person: str, finger: str | None, yes: bool) -> None:
    """Erase a person and their fingers. This cannot be undone."""
    what = "all their fingers" if finger is None else f"their finger {clean_name(finger)}"
    question = f"Erase {clean_name(person)}: {what}?"
    if not yes and not click.confirm(question, err=True):
        raise Refused("nothing was removed")
    removed = submit(options.state, Remove(person, finger))
    click.echo(f"Removed {', '.join(filter(None, (removed.person, removed.finger)))}.")


@people.command()
@click.argument("person")
@click.pass_obj
def promote(options: Options, person: str) -> None:
    """Make a person an admin, who can allow enrolment by button."""
    click.echo(f"{submit(options.state, Promote(clean_name(person))).person} is an admin.")


@click.command()
@click.pass_obj
def arm(options: Options) -> None:
    """Let the button alone enrol an empty store's first admin."""
    submit(options.state, Arm())
    click.echo("Armed. Press the admin button, then place the admin's finger three times.")


COMMANDS = (people, arm)
