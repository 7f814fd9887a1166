"""The `news` method: classify, then remove reposts by simhash, title and body."""

from es_dedup.methods.news.method import News

__all__ = ["News"]
