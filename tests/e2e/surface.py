"""Lists what users may rely on, a line for each thing, from the build and from the source."""

import inspect
import re
import subprocess
from collections import defaultdict

import gpuscope
from harness import BUILD, ROOT, rows
from machines import nvidia
from samples import EXAMPLES, every_question, write_samples

STRING = r'"(?:[^"\\]|\\.)*"'


def output(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def sources():
    """The C files, but for those whose tables only the report's page reads."""
    files = sorted((ROOT / "src").rglob("*.[ch]"))
    return "\n".join(file.read_text() for file in files if "outline" not in file.parts)


def command_line():
    return output(BUILD / "write_manual", "surface").splitlines()


def json_columns(folder):
    """{verb: {table: {column: type}}}, in the order in which they are printed."""
    trace = EXAMPLES / "training.json.gz"
    asked = [(words, {}) for one in write_samples(folder).values() for words in every_question(one)]
    asked += [([verb, trace, "--output", f"out.{verb}"], {}) for verb in ("report", "save")]
    asked += [(["export", trace, "--to", "chrome", "--output", "out.json"], {})]
    asked += [(["record", "--dry-run", "--with", "opencl", "--", "true"], {}), (["doctor"], {})]
    for machine in (nvidia(), nvidia(gpus=0)):
        asked += [(["devices"], machine), (["monitor", "--duration", "10ms"], machine)]
    asked += [(["monitor", EXAMPLES / "gpus.csv"], {}), (["verbs"], {})]
    found = defaultdict(lambda: defaultdict(dict))
    for words, env in asked:
        line = [BUILD / "list_columns", "--format=json", *words]
        env = {"PATH": "/usr/bin:/bin", "XDG_CACHE_HOME": folder / "cache", **env}
        done = subprocess.run(line, capture_output=True, text=True, cwd=folder, env=env)
        assert done.returncode >= 0, words
        for table, column, kind in re.findall(r"^column (\S+) (\S+) (\w+)$", done.stdout, re.M):
            if words[0] != "sql":  # its columns are the query's
                found[words[0]][table][column] = kind
    return found


def declared_in_source():
    """The names of all tables and of all columns, to show that the questions reach each one."""
    text = sources()
    tables = re.findall(r'result_(?:add_)?table\(\s*[\w>-]+,\s*"(\w+)"', text)
    columns = re.findall(r'\{"(\w+)",\s*COLUMN_\w+([^{}]*)\}', text)
    return set(tables) - {"result", "annotated"}, {  # the second is the report's alone
        name for name, rest in columns if not re.search("TEXT_ONLY|SHOWN", rest)
    }


def arguments_at(text, start):
    found, depth = [""], 0
    for token in re.compile(rf"{STRING}|.", re.S).finditer(text, start):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth < 0:
            break
        if token[0] == "," and depth == 0:
            found.append("")
        else:
            found[-1] += token[0]
    return found


def warning_codes():
    """The literals passed as `const char *code` to any function, except as a mere note."""
    text, codes = sources(), set()
    for name, before in set(re.findall(r"(\w+)\(([^()]*)const char \*code\b", text)):
        for call in re.finditer(rf"\b{name}\(", text):
            arguments = [argument.strip() for argument in arguments_at(text, call.end())]
            if "LOSS_NOTE" not in arguments:
                codes.update(re.findall(r'"(\w+)"', arguments[before.count(",")]))
    return codes


def sql_columns():
    def query(sql):
        return rows("result", "sql", sql, EXAMPLES / "training.json.gz")

    listed = re.search(r"The tables are (.*?)\.", output(BUILD / "write_manual", "man"))[1]
    for table in re.split(", | and ", listed):
        for column in query(f"PRAGMA table_info({table})"):
            yield f"sql {table} {column['name']} {column['type'].lower()}".strip()


def header_layout(folder):
    """`member STRUCT NAME OFFSET SIZE` and `constant NAME VALUE`, as the compiler sees them."""
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/gpuscope.h").read_text(), flags=re.S)
    lines = []
    for struct, body in re.findall(r"^struct (\w+) \{(.*?)\};", header, re.M | re.S):
        for declaration in body.split(";")[:-1]:
            name = re.search(r"(\w+)\s*(?:\)|\[|$)", declaration)[1]
            place = f"offsetof(struct {struct}, {name}), sizeof ((struct {struct} *)0)->{name}"
            lines.append(f'printf("member {struct} {name} %zu %zu\\n", {place});')
    for name in set(re.findall(r"\bGPUSCOPE_\w+", header)) - {"GPUSCOPE_H", "GPUSCOPE_API"}:
        lines.append(f'printf("constant {name} %lld\\n", (long long){name});')
    program = f"#include <gpuscope.h>\n#include <stdio.h>\nint main(void) {{{''.join(lines)}}}"
    output("cc", "-I", ROOT / "include", "-xc", "-", "-o", folder / "layout", input=program)
    return output(folder / "layout").splitlines()


def exported_symbols():
    symbols = re.findall(r" T (\S+)", output("nm", "-D", BUILD / "libgpuscope.so"))
    return [f"symbol {symbol}" for symbol in symbols]


def python_names():
    def callable_lines(name, function):
        yield f"python {name}"
        for parameter in inspect.signature(function).parameters.values():
            if parameter.name not in ("self", "exception"):
                yield f"python {name} {parameter.replace(annotation=parameter.empty)}"

    for name in [*gpuscope.__all__, "open"]:
        thing = getattr(gpuscope, name)
        if inspect.isfunction(thing):
            yield from callable_lines(name, thing)
            continue
        yield from (f"python {name} is {base.__name__}" for base in thing.__bases__)
        yield from (f"python {name}.{field}" for field in inspect.get_annotations(thing))
        for member, function in vars(thing).items():
            if inspect.isfunction(function) and not re.match("_[a-z]", member):
                yield from callable_lines(f"{name}.{member}", function)


def whole_surface(folder, columns):
    lines = [*command_line(), *sql_columns(), *header_layout(folder), *exported_symbols()]
    lines += [*python_names(), *(f"warning {code}" for code in warning_codes())]
    for verb, tables in columns.items():
        for table, kinds in tables.items():
            lines += [f"column {verb} {table} {name} {kind}" for name, kind in kinds.items()]
    return set(lines)


def column_reference(columns):
    """The generated end of docs/json.md."""

    def described(name, kind):
        implied = name.endswith("_pct") or kind == "integer" and name.endswith(("_ns", "_bytes"))
        return name if implied or kind == "string" else f"{name} ({kind})"

    text = ""
    for verb in [line.split()[1] for line in command_line() if line.startswith("verb ")]:
        if verb in columns:
            text += f"\n### {verb}\n\n| table | columns |\n|---|---|\n"
            for table, kinds in columns[verb].items():
                text += f"| `{table}` | {', '.join(map(described, kinds, kinds.values()))} |\n"
    return text
