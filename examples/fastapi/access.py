"""Who is calling. Replace this with your own login. `python access.py ROLE NAME` prints a token."""

import hmac
import os
import re
import sys
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

SECRET = os.environ.get("SECRET", "")
if len(SECRET) < 32:
    sys.exit("Set SECRET to 32 or more random characters, as `openssl rand -hex 24` gives.")

Credentials = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]


def token_of(role: str, name: str) -> str:
    signature = hmac.new(SECRET.encode(), f"{role}.{name}".encode(), "sha256").hexdigest()
    return f"{role}.{name}.{signature}"


def name_in(token: str, role: str) -> str:
    parts = re.fullmatch(r"(\w+)\.([\w-]+)\.\w+", token, re.ASCII)
    if not parts or not hmac.compare_digest(token, token_of(parts[1], parts[2])):
        raise HTTPException(401, "The token is not valid.", {"WWW-Authenticate": "Bearer"})
    if parts[1] != role:
        raise HTTPException(403, f"This needs a {role} token.")
    return parts[2]


async def customer_name(given: Credentials) -> str:
    return name_in(given.credentials, "customer")


async def staff_name(given: Credentials) -> str:
    return name_in(given.credentials, "staff")


Customer = Annotated[str, Depends(customer_name)]
Staff = Annotated[str, Depends(staff_name)]

if __name__ == "__main__":
    asked = re.fullmatch(r"(customer|staff) ([\w-]+)", " ".join(sys.argv[1:]), re.ASCII)
    if not asked:
        sys.exit("Usage: access.py customer|staff NAME, with a NAME of A-Z, a-z, 0-9, _ and -")
    print(token_of(asked[1], asked[2]))
