"""The proxy and the certificates that the environment gives a connection."""

import ssl
import urllib.request
from urllib.parse import urlsplit

import httpx2

from judgetests.base.errors import JudgeError


def proxy_for(url: str) -> httpx2.Proxy | None:
    """Left to itself, the client would set up every proxy that is named, and fail on one that this host never uses."""
    address, proxies = urlsplit(url), urllib.request.getproxies()
    scheme = address.scheme if address.scheme in proxies else "all"
    if scheme not in proxies or any(map(urllib.request.proxy_bypass, (address.netloc, address.hostname or ""))):
        return None
    written = proxies[scheme]
    try:
        return httpx2.Proxy(written if "://" in written else f"http://{written}")
    except (ValueError, httpx2.InvalidURL):  # Its message could quote the proxy's password.
        raise JudgeError(
            f"{scheme.upper()}_PROXY is not an address that starts with http://, https://, socks5:// or socks5h://. "
            f"Mend it, or add {address.hostname} to NO_PROXY."
        ) from None


def trusted_certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise JudgeError(f"the certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None


def refuse_an_untrusted_server(url: str, error: BaseException | None) -> None:
    """Asking again would not help."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error:
        raise JudgeError(
            f"the certificate of {url} is not trusted: {error}. If your organisation or its proxy signs it, "
            "set SSL_CERT_FILE to a PEM file that holds the signer's certificate."
        ) from None
