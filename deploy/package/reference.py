"""reference.py WARREN MANUAL COMPLETION writes the manual page and the completion for bash.

Both are made from the program's help, which it prints from its tables of commands and options.
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMAND = re.compile(r"^  ([a-z]+(?: [a-z]+)?)\b", re.MULTILINE)
OPTION = re.compile(r"^  (--[a-z0-9-]+)(?: (\S+))? +(.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    summary: str
    options: list[tuple[str, str, str]]  # name, placeholder, help
    notes: str


def ask(program: str, *arguments: str) -> str:
    return subprocess.check_output([program, *arguments], text=True)


def read_command(program: str, name: str) -> Command:
    usage, summary, rest = ask(program, *name.split(), "--help").split("\n\n", 2)
    notes = OPTION.sub("", rest).strip("\n")
    return Command(name, usage.removeprefix("Usage: "), summary, OPTION.findall(rest), notes)


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    return re.sub(r"^\.", r"\&.", escaped, flags=re.MULTILINE)


def roff_notes(notes: str) -> list[str]:
    """A paragraph that is laid out with spaces keeps its lines."""
    return [
        f".PP\n.nf\n{roff(paragraph)}\n.fi" if "  " in paragraph else f".PP\n{roff(paragraph)}"
        for paragraph in notes.split("\n\n")
        if paragraph
    ]


def manual(version: str, description: str, commands: list[Command]) -> str:
    lines = [
        f'.TH WARREN 1 "" "{version}" "User Commands"\n.ad l\n.nh',
        ".SH NAME\nwarren \\- distributed symbolic execution of compiled programs",
        ".SH SYNOPSIS\n.B warren\n.I COMMAND\n.RI [ OPTION ...]",
        f".SH DESCRIPTION\n{roff(description)}",
        ".SH COMMANDS",
    ]
    for command in commands:
        lines.append(f'.SS "{roff(command.usage)}"\n{roff(command.summary)}')
        for name, placeholder, text in command.options:
            if name != "--help":
                lines.append(f".TP\n\\fB{roff(name)}\\fR \\fI{roff(placeholder)}\\fR\n{roff(text)}")
        lines += roff_notes(command.notes)
    lines.append('.SH "SEE ALSO"\nThe full manual is in\n.I share/doc/warren\nbelow the installation prefix.')
    return "\n".join(lines) + "\n"


def completion(commands: list[Command]) -> str:
    def words(values: list[str]) -> str:
        return shlex.quote(" ".join(dict.fromkeys(values)))

    names = [command.name.split() for command in commands]
    cases = [f"    '') words={words([name[0] for name in names])} ;;"]
    for family in dict.fromkeys(name[0] for name in names if len(name) > 1):
        cases.append(f"    '{family} ') words={words([name[1] for name in names if name[0] == family])} ;;")
    cases.append("    *' -- '*) ;;")
    for command in commands:
        for name, placeholder, _ in command.options:
            if re.fullmatch(r"[a-z]+(\|[a-z]+)+", placeholder):
                cases.append(f"    '{command.name} '*'{name} ') words={words(placeholder.split('|'))} ;;")
        options = words([name for name, _, _ in command.options])
        cases.append(f"    '{command.name} '*) [[ $2 == -* ]] && words={options} ;;")
    lines = [
        "# Completion of warren for bash. What is not a command or an option is taken for a file.",
        "_warren() {",
        "    local before='' words='' word",
        '    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do before+="$word "; done',
        "    case $before in",
        *cases,
        "    esac",
        '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")',
        "}",
        "complete -o default -F _warren warren",
    ]
    return "\n".join(lines) + "\n"


def main(program: str, manual_path: str, completion_path: str) -> None:
    overview = ask(program, "--help")
    commands = [read_command(program, name) for name in COMMAND.findall(overview)]
    page = manual(ask(program, "--version").strip(), overview.splitlines()[0], commands)
    for path, text in ((Path(manual_path), page), (Path(completion_path), completion(commands))):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o644)


if __name__ == "__main__":
    main(*sys.argv[1:])
