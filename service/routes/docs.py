"""The docs page, served from files that are installed with the service."""

from fastapi import APIRouter, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, RedirectResponse

router = APIRouter(include_in_schema=False)

ASSETS = "/docs/assets"
# Forty options would push the file picker four screens down.
_STYLE = b"<style>.parameters-container { max-height: 22rem; overflow-y: auto }</style>"


@router.get("/docs")
async def show_docs() -> Response:
    page = get_swagger_ui_html(
        openapi_url="/openapi.json",
        title="driftmeans",
        swagger_js_url=f"{ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"{ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"{ASSETS}/favicon.png",
        swagger_ui_parameters={
            "tryItOutEnabled": True,
            "defaultModelsExpandDepth": 0,
            # Highlighting freezes the page on a reply of a megabyte.
            "syntaxHighlight": False,
            "validatorUrl": None,
        },
    )
    return HTMLResponse(bytes(page.body).replace(b"</head>", _STYLE + b"</head>"))


@router.get("/")
async def lead_to_docs() -> Response:
    return RedirectResponse("/docs")
