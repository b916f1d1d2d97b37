"""What the text of a URL says: its links, the name of its file, and how reports show it. Does no I/O."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

HIDDEN = "***"
HTTP = ("http", "https")
# fsspec's protocols that take their path from the next link.
CACHES = ("blockcache", "cached", "filecache", "simplecache")
# A query's values are taken for secrets, but for those of these parameters, which only choose a file.
CHOICE = re.compile(
    r"(file|filename|format|generation|id|name|page|path|ref|run|version|versionid)=([\w.~/+-]|%2[BF])*", re.IGNORECASE
)
# A password may hold an unescaped `/`, `?` or `#`. A port in its place shows that there is none.
USER = re.compile(r"[^/?#]*@|[^/?#:\[]*:(?![0-9]*(?:[/?#]|$))[^@]*@")
# No URL holds this character. It follows each `:` and `?` of a listed name, which then join no links and start no query.
LITERAL = "\0"


@dataclass(frozen=True)
class Link:
    """One of the parts that `::` joins. Its text is `start + path + query`."""

    protocol: str
    start: str
    path: str
    query: str

    @staticmethod
    def parse(text: str) -> Link:
        protocol, mark, rest = text.partition("://")
        if not mark:
            return Link(text, text + "://", "", "") if re.fullmatch("[a-z0-9]+", text) else Link("file", "", text, "")
        user = USER.match(rest)
        # Outside HTTP a `?` or a `#` may be part of a file's name.
        query = re.compile(r"[?#]" if protocol in HTTP else r"\?[\w.-]+=").search(rest, user.end() if user else 0)
        end = query.start() if query else len(rest)
        return Link(protocol, protocol + mark, rest[:end], rest[end:])

    def __str__(self) -> str:
        return self.start + self.path + self.query

    @property
    def is_cache(self) -> bool:
        return self.protocol in CACHES and not self.path

    def without_secrets(self) -> Link:
        path = self.path
        if self.start and (user := USER.match(path)):
            name, colon, _ = user.group().partition(":")
            # In HTTP a user without a password is a token. Elsewhere it may be a container's name.
            if colon or self.protocol in HTTP:
                has_password = colon and not user.group().endswith(":@")
                path = (f"{name}:" if has_password else "") + HIDDEN + path[user.end() - 1 :]
        return replace(self, path=path, query=hide_values(self.query))

    def to_send(self) -> str:
        """An HTTP link keeps its escapes as they are, since a signature covers them. Only what is not valid changes."""
        if self.protocol not in HTTP:
            return str(self)
        authority, slash, path = self.path.partition("/")
        user, at, host = authority.rpartition("@")
        host = host if host.isascii() else host.encode("idna").decode()
        return self.start + escape(user) + at + host + escape(slash + path + self.query)


def escape(text: str) -> str:
    return quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", text), safe="%/?#:@!$&'()*+,;=[]", errors="surrogateescape")


def unmarked(text: str) -> str:
    return text.replace(LITERAL, "")


def hide_values(query: str) -> str:
    def hide(match: re.Match[str]) -> str:
        key, equals, value = match.group().partition("=")
        if CHOICE.fullmatch(match.group()):
            return match.group()
        # A bare token may end with Base64's padding.
        return key + equals + HIDDEN if value.strip("=") else HIDDEN

    return query[:1] + re.sub("[^&#]+", hide, query[1:])


class Address:
    """A URL as fsspec reads it, such as `zip://a.jsonl::simplecache::https://host/logs.zip`."""

    def __init__(self, url: str) -> None:
        # An HTTP link is the last one, so a `::` within it joins nothing.
        http = re.search("(?:^|::)(https?://.*)", url, re.DOTALL)
        before = url[: http.start()] if http else url
        self.parts = (before.split("::") if before else []) + ([http.group(1)] if http else [])
        self.links = [Link.parse(part) for part in self.parts]
        # The place of the link that names the file. Any link after it leads to an archive.
        self.named = next((at for at, link in enumerate(self.links) if not link.is_cache), 0)

    @property
    def link(self) -> Link:
        return self.links[self.named]

    @property
    def name(self) -> str:
        """The part of the URL that says, as a path does, what the file holds."""
        link = self.link.without_secrets()
        return link.start + (unquote(link.path) if link.protocol in HTTP else unmarked(link.path))

    @property
    def shown(self) -> str:
        """The URL as it was given, without passwords and the secrets of queries."""
        parts = (str(link.without_secrets()) if "://" in part else part for part, link in self.pairs())
        return unmarked("::".join(parts))

    @property
    def to_send(self) -> str:
        return "::".join(link.to_send() if "://" in part else part for part, link in self.pairs())

    def pairs(self) -> list[tuple[str, Link]]:
        return list(zip(self.parts, self.links))

    def with_path(self, path: str) -> str:
        """The URL with another path in the link that names the file."""
        return "::".join([*self.parts[: self.named], str(replace(self.link, path=path)), *self.parts[self.named + 1 :]])

    def child(self, within: str) -> str:
        folder, within = self.link.path, re.sub("[:?]", lambda sign: sign[0] + LITERAL, within)
        return self.with_path(folder + ("/" if within and folder and not folder.endswith("/") else "") + within)

    def scrub(self, message: str) -> str:
        """A library's message without secrets. It may quote this URL in another spelling, or a redirect's target."""
        for link in self.links:
            shown = link.without_secrets()
            for spelling in (str(link), escape(str(link))):
                message = message.replace(spelling, str(shown))
            if shown.path != link.path:
                message = message.replace(link.path, shown.path)
        message = re.sub(r"\w+://[^\s\"]*[^\s\"'),]", lambda url: str(Link.parse(url[0]).without_secrets()), message)
        return re.sub(r"\?[\w.-]+=[^\s\"]*[^\s\"'),]", lambda query: hide_values(query[0]), message)
