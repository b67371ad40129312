"""The shop's REST API, as openapi.yaml describes it. It knows nothing of Spanway."""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

_ORDER = """
    select purchase.id, status, product.name as product, quantity * price as total, customer.name, email
    from purchase join product on product.id = product_id join customer on customer.id = customer_id
    where purchase.id = ?
"""


def application(database: Path, token: str) -> Starlette:
    def run(request: Request, sql: str, *parameters: Any) -> list[dict[str, Any]]:
        if not secrets.compare_digest(request.headers.get("Authorization", "").encode(), f"Bearer {token}".encode()):
            raise HTTPException(401)
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(sql, parameters)]

    def order(request: Request) -> dict[str, Any]:
        for found in run(request, _ORDER, request.path_params["id"]):
            found["customer"] = {"name": found.pop("name"), "email": found.pop("email")}
            return found
        raise HTTPException(404, "There is no such order.")

    def list_products(request: Request) -> Response:
        kind = request.query_params.get("kind")
        return JSONResponse(run(request, "select * from product where kind = coalesce(?, kind)", kind))

    def delete_product(request: Request) -> Response:
        run(request, "delete from product where id = ?", request.path_params["id"])
        return Response(status_code=204)

    def get_order(request: Request) -> Response:
        return JSONResponse(order(request))

    def refund_order(request: Request) -> Response:
        if order(request)["status"] == "refunded":
            raise HTTPException(409, "That order was refunded before.")
        run(request, "update purchase set status = 'refunded' where id = ?", request.path_params["id"])
        return JSONResponse(order(request))

    return Starlette(
        routes=[
            Route("/products", list_products),
            Route("/products/{id:int}", delete_product, methods=["DELETE"]),
            Route("/orders/{id:int}", get_order),
            Route("/orders/{id:int}/refund", refund_order, methods=["POST"]),
        ]
    )
