"""Making a failure smaller: one search, and the steps that it can take on scripts and files."""

from pixelfault.paths import data_dir
from pixelfault.probe.fuzzing import load_fuzzers

load_fuzzers(str(data_dir("fuzzers")))  # for its models of file formats
