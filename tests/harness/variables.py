"""The variables that keep a test from the developer's keys, and from a cloud's metadata service."""

import os

from agents.core.providers import PROVIDER_PREFIXES

THE_DEVELOPERS = (*PROVIDER_PREFIXES, "SWARMWEB_", "CLOUDSDK_", "GCE_", "BOTO_")
# With these, the clouds' libraries find no file of credentials, and ask no service for any.
NO_CLOUD_CREDENTIALS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "NO_GCE_CHECK": "true",
    "CLOUDSDK_CONFIG": os.devnull,
}
