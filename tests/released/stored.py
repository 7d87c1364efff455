import json

FOLDERS = ("--judge-store=store", "--judge-report=today")


def holds(whole, stored):
    """Whether everything that was stored is there. A later release may add keys."""
    if isinstance(stored, dict):
        return all(key in whole and holds(whole[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(whole) == len(stored) and all(map(holds, whole, stored))
    return whole == stored


def header_and_items(baseline):
    records = [json.loads(line) for line in baseline.read_text().splitlines()[1:]]
    header = {key: value for record in records if "id" not in record for key, value in record.items()}
    return header, [record for record in records if "id" in record]
