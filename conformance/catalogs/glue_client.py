"""Makes a call to Glue with boto3, which checks it against the API's model. It runs in moto's environment.

glue_client.py ENDPOINT reads lines of [method, arguments], and answers each with a line of JSON.
"""

import json
import sys

import boto3  # type: ignore[import-not-found]

client = boto3.client("glue", endpoint_url=sys.argv[1])
for line in sys.stdin:
    method, arguments = json.loads(line)
    print(json.dumps(getattr(client, method)(**arguments), default=str), flush=True)
