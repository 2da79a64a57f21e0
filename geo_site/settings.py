from datetime import timedelta
from pathlib import Path

from django.utils.translation import gettext_lazy as _

from geo_site import environment

HERE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside this package.
ASSETS = HERE.parent if (HERE.parent / "manage.py").exists() else HERE

# The demo has its own folder and takes no key, database or address from outside.
GEO_IS_DEMO = bool(environment.setting(environment.DEMO_FLAG))
environment.read_dotenv(Path(".env"), only={"GEO_HOME", "GEO_TIME_ZONE"} if GEO_IS_DEMO else None)
GEO_HOME = environment.data_folder(is_demo=GEO_IS_DEMO)
GEO_TIME_ZONE, GEO_MACHINE_ZONE = environment.time_zone(), environment.machine_zone()
_public = None if GEO_IS_DEMO else environment.public_url()
_database_url = "" if GEO_IS_DEMO else environment.setting("DATABASE_URL")
_broker_url = "" if GEO_IS_DEMO else environment.setting("CELERY_BROKER_URL")
_email_url = "" if GEO_IS_DEMO else environment.setting("EMAIL_URL")

DEBUG = False
SECRET_KEY = ("" if GEO_IS_DEMO else environment.shared_secret_key()) or environment.secret_key(GEO_HOME)
GEO_ENCRYPTION_KEYS = [] if GEO_IS_DEMO else environment.encryption_keys()
GEO_PUBLIC_URL = _public.geturl() if _public else ""
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if _public:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if _public.netloc.startswith("[") else str(_public.hostname))
    CSRF_TRUSTED_ORIGINS = [GEO_PUBLIC_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
    if _public.scheme == "https":
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _public.netloc
        SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS = 30 * 24 * 3600, True
        # Browsers' preload list takes only whole domains, for good: that is their owner's decision.
        SILENCED_SYSTEM_CHECKS = ["security.W021"]
        AXES_CLIENT_IP_CALLABLE = "geo_site.pages.sign_in.address_behind_proxy"
# Cookies ignore ports, so a demo beside a real server needs names of its own.
SESSION_COOKIE_NAME = "geo_demo_session" if GEO_IS_DEMO else "geo_session"
CSRF_FAILURE_VIEW = "geo_site.pages.error_pages.csrf_failure"
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

INSTALLED_APPS = [
    # First, because it replaces the admin site, and with it whatever was registered earlier.
    "unfold",
    "geo_site",
    "routing",
    "retrieval",
    "finops",
    "catalog",
    "unfold.contrib.filters",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "axes",
]
MIDDLEWARE = [
    "geo_site.server.health.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "geo_site.pages.middleware.browser_rules",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "geo_site.pages.middleware.SignInRequired",
    "geo_site.pages.middleware.member_context",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "geo_site.urls"
GEO_GATEWAY_MAX_CALLS = environment.most_gateway_calls()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["geo_site.pages.form_tags"],
            "libraries": {"clients": "geo_site.pages.clients"},
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "geo_site.pages.navigation.page_context",
                "geo_site.demo.tour.page_context",
            ],
        },
    }
]
UNFOLD = {"DASHBOARD_CALLBACK": "routing.admin.front_page.context_for"}
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES = {"default": environment.database(_database_url, GEO_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "finops.Member"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "finops.permissions.RoleBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
GEO_OIDC = {} if GEO_IS_DEMO else environment.open_id()

# By name and address together, so that one person's typos do not lock out an office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_USERNAME_CALLABLE = "geo_site.pages.sign_in.throttled_name"
AXES_LOCKOUT_CALLABLE = "geo_site.pages.sign_in.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

LANGUAGES = [("en", _("English")), ("pt-br", _("Brazilian Portuguese"))]
LANGUAGE_CODE = environment.language(dict(LANGUAGES))
LOCALE_PATHS = [HERE / "locale"]
FORMAT_MODULE_PATH = "geo_site.formats"
TIME_ZONE = "UTC"

CELERY_BROKER_URL = environment.broker_url(_broker_url, GEO_HOME)

GEO_ALERT_URLS = [] if GEO_IS_DEMO else environment.alert_urls()
GEO_MAIL_SERVER, DEFAULT_FROM_EMAIL = environment.mail_server(_email_url)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"keyless": {"()": environment.log_formatter()}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "keyless"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "geo.calls": {"level": "INFO" if environment.setting("GEO_LOG_FORMAT") else "WARNING"},
        # Django's warning for a refused page holds its path, which may be a sign-in link.
        "django": {"handlers": [], "level": "ERROR"},
        # Its advice names a setting that users cannot reach. The page names GEO_PUBLIC_URL.
        "django.security.DisallowedHost": {"handlers": ["nowhere"], "propagate": False},
        # These quote parts of the alert URLs.
        "apprise": {"handlers": ["nowhere"], "propagate": False},
        "urllib3": {"handlers": ["nowhere"], "propagate": False},
    },
}
