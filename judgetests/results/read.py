"""Reads a saved results.json."""

from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.storing import read_json, require_known_format
from judgetests.base.text_files import read_text
from judgetests.base.wording import short_path
from judgetests.results.format_1 import upgraded_check
from judgetests.results.records import Results
from judgetests.results.shared_texts import with_texts
from judgetests.results.unfinished import FORMAT, RESULTS


def read_results(path: Path) -> Results:
    """Reads a results.json, given the file or the report folder that holds it."""
    path = path / RESULTS if path.is_dir() else path
    try:
        content = read_json(read_text(path, 1024))
        require_known_format(path, content["format"], FORMAT)
        if content["format"] == 1:
            content["checks"] = [upgraded_check(check) for check in content["checks"]]
        if texts := content.get("texts"):
            for evaluation in content["cells"]:
                evaluation["details"] = with_texts(evaluation["details"], texts)
        results = Results.model_validate(content)
    except (ValueError, TypeError, LookupError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split("\n")[:3])[:200]
        raise DataError(f"{short_path(path)}: not a results.json of judgetests: {cause}") from None
    if results.unfinished_since:
        raise DataError(f"{short_path(path)}: the run that started at {results.unfinished_since} did not finish")
    return results
