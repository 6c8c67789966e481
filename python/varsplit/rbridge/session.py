"""R's own process: it runs the R package's verbs through rpy2.

The sources are read into a private environment, so the R package need not be installed.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from varsplit.bundled import bundled
from varsplit.errors import InputError, SetupError
from varsplit.rbridge import R_PACKAGES
from varsplit.rbridge.embedding import package_versions, start_r
from varsplit.rbridge.messages import Answer, Doubles, Draws, Frame, Labels

__all__ = ["package_versions", "prepare", "run_verb"]

# Left to itself, R byte-compiles most of the package as it runs, which takes longer than it
# saves. Only the inner loops repay it.
_COMPILED = ["grouped.R", "likelihood.R", "pooled_sampler.R"]

_LOADER = """
function(files, compiled) {
  compiler::enableJIT(0)
  package <- new.env(parent = asNamespace("stats"))
  for (file in files) for (code in parse(file, keep.source = FALSE)) {
    eval(if (any(endsWith(file, compiled))) compiler::compile(code, package) else code, package)
  }
  function(name, arguments) {
    tryCatch(
      list(do.call(package[[name]], arguments)),
      varsplit_input_error = function(error) c("input", conditionMessage(error)),
      error = function(error) c("other", conditionMessage(error))
    )
  }
}
"""


@cache
def prepare() -> Any:
    """Start R, and give the function that calls the package's."""
    package_versions(R_PACKAGES)
    # package.R holds only the installed package's imports.
    files = [str(file) for file in bundled("R").glob("*.R") if file.name != "package.R"]
    return start_r().evalr(_LOADER)(_to_r(sorted(files)), _to_r(_COMPILED))


def run_verb(verb: str, table: Frame | None, options: Mapping[str, object]) -> Answer:
    """Run a verb. Options that are None keep R's defaults."""
    result = _call(verb, table, **{key: item for key, item in options.items() if item is not None})
    about, tables = _call("machine_files", result)
    fitted = start_r().baseenv["attr"](result, "fitted_to")
    formula, frames = (fitted[0][0], fitted[1]) if fitted else ("", None)
    return Answer(
        _utf8(about),
        _utf8(tables),
        {method: _draws(result, method) for method in _call("methods_with_draws", result)},
        formula,
        dict(zip(frames.names, map(_frame, frames), strict=True)) if frames else {},
    )


def _call(name: str, /, *arguments: object, **options: object) -> Any:
    values = _named_list([""] * len(arguments) + list(options), [*arguments, *options.values()])
    answer = prepare()(name, values)
    if not isinstance(answer, start_r().StrSexpVector):
        return answer[0]
    kind, message = answer
    if kind == "input":
        raise InputError(message)
    if "cannot allocate" in message or "was killed" in message:
        raise SetupError(f"R ran out of memory: {message}")
    raise RuntimeError(f"R failed in {name}(): {message}")


def _to_r(value: object) -> Any:
    r = start_r()
    base = r.baseenv
    match value:
        case r.Sexp():
            return value
        case None:
            return r.NULL
        case bool():
            return r.BoolSexpVector([value])
        case float():
            return r.FloatSexpVector([value])
        case str():
            return _strings([value])
        case list():
            return _strings(value)
        case dict():
            return _named_list(list(value), value.values())
        case Doubles(content):
            return base["readBin"](_raw(content), "double", len(content) / 8)
        case Labels(levels, positions, factor):
            distinct = _strings(levels)
            text = base["["](distinct, _to_r(positions))
            return base["factor"](text, base["unique"](distinct)) if factor else text
        case Frame(names, columns, source):
            frame = base["list2DF"](_named_list(names, columns))
            return base["attr<-"](frame, "varsplit_source", _to_r(source))
    raise TypeError(value)


def _named_list(names: list[str], values: Iterable[object]) -> Any:
    r = start_r()
    return r.baseenv["names<-"](r.ListSexpVector(list(map(_to_r, values))), _strings(names))


def _strings(texts: list[str]) -> Any:
    """Pass many labels as one block of bytes. rpy2 would make several calls for each."""
    base = start_r().baseenv
    strings = base["readBin"](_raw("\0".join([*texts, ""]).encode()), "character", len(texts))
    return base["Encoding<-"](strings, "UTF-8") if texts else strings


def _raw(content: bytes) -> Any:
    vector = start_r().ByteSexpVector
    return vector.from_memoryview(memoryview(bytearray(content))) if content else vector([])


def _utf8(raw: Any) -> bytes:
    base = start_r().baseenv
    return str(base["Encoding<-"](base["rawToChar"](raw), "UTF-8")[0]).encode()


def _doubles(vector: Any) -> Doubles:
    return Doubles(bytes(vector.memoryview()))


def _draws(result: Any, method: str) -> Draws:
    values, rows, keys, quantities, shape = _call("stacked_draws", result, method)
    # R's arrays are column-major, so their dimensions read backwards.
    sizes = [int(size) for size in shape][::-1]
    design_rows = [int(row) - 1 for row in rows]
    return Draws(_doubles(values), sizes, list(quantities), list(keys), design_rows)


def _frame(frame: Any) -> Frame:
    columns: list[Doubles | Labels] = []
    for column in frame:
        values = _doubles(start_r().baseenv["as.double"](column))
        factor = "factor" in column.rclass
        columns.append(Labels(list(column.do_slot("levels")), values, True) if factor else values)
    return Frame(list(frame.names), columns)
