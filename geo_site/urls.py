from django.contrib import admin
from django.urls import include, path

from geo_site import api
from geo_site.demo import views as demo
from geo_site.mcp_server.views import mcp
from geo_site.operations.metrics import metrics
from geo_site.pages import connect, error_pages, home, sign_in, single_sign_on

urlpatterns = [
    path("", home.home, name="home"),
    path("language/", home.choose_language, name="language"),
    path("sign-in/", sign_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/sso/", single_sign_on.start, name="sso"),
    path("sign-in/sso/callback/", single_sign_on.callback, name="sso-callback"),
    path("sign-out/", sign_in.sign_out, name="sign-out"),
    path("password/", sign_in.ChangePassword.as_view(), name="change-password"),
    path("join/<uidb64>/<token>/", sign_in.Join.as_view(), name="join"),
    path("connect/", connect.connect, name="connect"),
    path("demo/sign-in/<role>/", demo.sign_in_as, name="demo-sign-in"),
    path("demo/tour/", demo.tour, name="demo-tour"),
    path("", include("routing.urls")),
    path("documents/", include("retrieval.urls")),
    path("finance/", include("finops.urls")),
    path("metrics", metrics, name="metrics"),
    path("api/v1/", include("geo_site.api")),
    path("mcp/", mcp, name="mcp"),
    path("mcp", mcp, name="mcp"),
    path("admin/login/", sign_in.admin_sign_in),
    # Django's "view on site" would look up any row by its id, for anyone in the admin.
    path("admin/r/<path:rest>", error_pages.nothing_here),
    path("admin/", admin.site.urls),
]

handler400 = error_pages.bad_request
handler403 = error_pages.forbidden
handler404 = error_pages.not_found
handler500 = api.server_error
