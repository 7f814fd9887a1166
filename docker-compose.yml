# One OpenSearch node with no authentication, reachable from this machine only.
#   docker compose up --detach --wait
#   export ES_DEDUP_URL=http://127.0.0.1:9200
# With `es-dedup http` in front of it, on port 8000:
#   ES_DEDUP_HTTP_TOKEN=... docker compose --profile service up --detach --wait
# Or Elasticsearch, on port 9201:
#   docker compose --profile elasticsearch up --detach --wait elasticsearch
x-node: &node
  discovery.type: single-node
  # With no origin allowed, this refuses what web pages send. Off, their POSTs are carried out.
  http.cors.enabled: "true"
  # The stock limits are percentages, and block writes on a large disk with plenty free.
  cluster.routing.allocation.disk.watermark.low: 1gb
  cluster.routing.allocation.disk.watermark.high: 500mb
  cluster.routing.allocation.disk.watermark.flood_stage: 250mb

services:
  opensearch:
    image: opensearchproject/opensearch:${OPENSEARCH_VERSION:-3.5.0}
    environment:
      <<: *node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports:
      - 127.0.0.1:${OPENSEARCH_PORT:-9200}:9200
    volumes:
      - data:/usr/share/opensearch/data
    ulimits:
      nofile: 65536
    healthcheck: &answers
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      retries: 36

  elasticsearch:
    profiles: [elasticsearch]
    image: docker.elastic.co/elasticsearch/elasticsearch:${ELASTICSEARCH_VERSION:-9.2.0}
    environment:
      <<: *node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports:
      - 127.0.0.1:${ELASTICSEARCH_PORT:-9201}:9200
    volumes:
      - elasticsearch-data:/usr/share/elasticsearch/data
    ulimits:
      nofile: 65536
    healthcheck: *answers

  es-dedup:
    profiles: [service]
    build:
      context: .
      dockerfile: examples/Dockerfile
    command: [es-dedup, http, --index, "${ES_DEDUP_INDEX:-articles}", --host, 0.0.0.0, --allow-host, es-dedup]
    environment:
      ES_DEDUP_URL: http://opensearch:9200
      # Without one it does not start.
      ES_DEDUP_HTTP_TOKEN: ${ES_DEDUP_HTTP_TOKEN:-}
    ports:
      - 127.0.0.1:${ES_DEDUP_PORT:-8000}:8000
    depends_on:
      opensearch:
        condition: service_healthy
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 5s
      retries: 36

volumes:
  data:
  elasticsearch-data:
