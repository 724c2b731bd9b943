"""The S3 policy of docs/reference/storage.md, enforced by MinIO."""

import hashlib
import hmac
import json
import re
import time
import urllib.parse
import urllib.request
from dataclasses import replace
from pathlib import Path

from harness import Table
from servers import ACCESS_KEY, REGION, SECRET_KEY

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "storage.md"


def authorization(host, body, stamp):
    scope = [stamp[:8], REGION, "sts", "aws4_request"]
    request = f"POST\n/\n\nhost:{host}\nx-amz-date:{stamp}\n\nhost;x-amz-date\n{hashlib.sha256(body).hexdigest()}"
    text = "\n".join(["AWS4-HMAC-SHA256", stamp, "/".join(scope), hashlib.sha256(request.encode()).hexdigest()])
    key = f"AWS4{SECRET_KEY}".encode()
    for part in [*scope, text]:
        key = hmac.digest(key, part.encode(), "sha256")
    credential = "/".join([ACCESS_KEY, *scope])
    return f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders=host;x-amz-date, Signature={key.hex()}"


def limited_to(endpoint, *statements):
    """Settings with temporary credentials that have only some of the page's statements."""
    policy = json.loads(re.search(r"```json\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    policy["Statement"] = [statement for statement in policy["Statement"] if statement["Sid"] in statements]
    form = {"Action": "AssumeRole", "Version": "2011-06-15", "Policy": json.dumps(policy)}
    body, stamp = urllib.parse.urlencode(form).encode(), time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {"X-Amz-Date": stamp, "Authorization": authorization(endpoint.removeprefix("http://"), body, stamp)}
    with urllib.request.urlopen(urllib.request.Request(endpoint, body, headers)) as response:
        reply = response.read().decode()
    tags = {
        "AWS_ACCESS_KEY_ID": "AccessKeyId",
        "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
        "AWS_SESSION_TOKEN": "SessionToken",
    }
    return {name: re.search(f"<{tag}>(.*?)<", reply)[1] for name, tag in tags.items()}


def test_the_least_policy_suffices(endpoint, minio):
    table = Table("s3://lake/orders", minio)
    reader = replace(table, settings=limited_to(endpoint, "List", "Read"))
    writer = replace(table, settings=limited_to(endpoint, "List", "Read", "Write"))
    operator = replace(table, settings=limited_to(endpoint, "List", "Read", "Write", "Remove"))

    writer.run("ingest", "--max-rows", 1, stdin=b"id\n" + b"1\n" * 12)
    assert reader.json("scan", "--count") == 12
    assert reader.attempt("append", "-", stdin=b"id\n2\n").returncode == 1
    assert replace(operator, url="s3://lake/other").attempt("append", "-", stdin=b"id\n2\n").returncode == 1

    writer.run("optimize")
    assert writer.attempt("vacuum", "--retain", 0, "--force").returncode == 1
    assert operator.json("vacuum", "--retain", 0, "--force")["numDeletedFiles"] >= 12
    assert reader.scan().num_rows == 12
