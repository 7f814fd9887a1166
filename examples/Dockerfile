# `es-dedup http`, for docker-compose.yml. Build it from the top of the repository.
FROM python:3.12-slim
COPY pyproject.toml README.md /source/
COPY cli /source/cli
COPY es_dedup /source/es_dedup
COPY index_templates /source/index_templates
RUN pip install --no-cache-dir '/source[service]' && useradd --create-home es-dedup
USER es-dedup
