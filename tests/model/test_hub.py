"""Error messages for failed Hub downloads."""

from unittest import mock

import pytest
from huggingface_hub import errors

from tests.helpers.hub_errors import make_hub_error
from tooltune.errors import InputError
from tooltune.model.hub import fetch_model_files


@pytest.mark.parametrize(
    ("error", "cause", "expected_message"),
    [
        (make_hub_error(errors.GatedRepoError, 401), None, "accept its licence"),
        (make_hub_error(errors.RepositoryNotFoundError, 404), None, "neither a local directory"),
        (
            errors.LocalEntryNotFoundError("Got"),
            make_hub_error(errors.HfHubHTTPError, 403),
            "auth login",
        ),
        (errors.LocalEntryNotFoundError("Offline"), None, "could not be downloaded: Offline"),
    ],
)
def test_download_error_names_cause_and_remedy(error, cause, expected_message):
    error.__cause__ = cause
    with (
        mock.patch("huggingface_hub.snapshot_download", side_effect=error),
        pytest.raises(InputError, match=expected_message),
    ):
        fetch_model_files("someone/model")
