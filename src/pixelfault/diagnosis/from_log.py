"""The cause of a failure, from its log alone."""

import re

from pixelfault.diagnosis.diagnosis import Cause, Diagnosis

_SYMPTOMS = (
    (Cause.BROKEN_ENVIRONMENT, "An import fails.", r"ImportError: .*|.*_ARRAY_API not found"),
    (Cause.SHARED_MEMORY, "Shared memory ran out.", r".*insufficient shared memory.*"),
    (Cause.OPEN_FILES, "File descriptors ran out.", r".*(?:Too many open files|of ancdata).*"),
    (Cause.MISMATCHED_SAMPLES, "Samples differ in shape.", r".*stack expects each tensor.*"),
    (Cause.BAD_FILE, "A file cannot be decoded.", r".*cannot identify image file.*"),
)


def diagnose_log(text: str) -> Diagnosis:
    for cause, summary, pattern in _SYMPTOMS:
        if found := re.search(f"^(?:{pattern})", text, re.MULTILINE):
            return Diagnosis(cause, summary, (found[0].strip(),))
    return Diagnosis(Cause.UNKNOWN, "The log names no cause.")
