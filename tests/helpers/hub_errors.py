"""Hugging Face Hub errors, for tests that replace the download function."""

from unittest import mock


def make_hub_error(error_type, status_code):
    """Return an `error_type` whose response has the HTTP `status_code`."""
    return error_type("No", response=mock.Mock(status_code=status_code, headers={}))
