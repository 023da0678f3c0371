"""The only place that makes reported estimates."""
