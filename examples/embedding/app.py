"""Spanway inside a web application of your own: uvicorn app:app"""

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

from spanway import Bridge

sales = {"database": "${SALES_DATABASE}", "mask": {"columns": ["customer.email"]}}
bridge = Bridge.from_dict({"sources": {"sales": sales}})
assistant = bridge.asgi_app()

app = Starlette(
    routes=[Route("/", lambda _: PlainTextResponse("The rest of your site")), Mount("/assistant", assistant)],
    lifespan=assistant.lifespan,
)

if __name__ == "__main__":
    bridge.run_stdio()
