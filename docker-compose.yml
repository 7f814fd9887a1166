# One OpenSearch node with no authentication, reachable from this machine only.
#   docker compose up --detach --wait
#   export ES_DEDUP_URL=http://127.0.0.1:9200
services:
  opensearch:
    image: opensearchproject/opensearch:${OPENSEARCH_VERSION:-3.5.0}
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
      # With no origin allowed, this refuses what web pages send. Off, their POSTs are carried out.
      http.cors.enabled: "true"
      # The stock limits are percentages, and block writes on a large disk with plenty free.
      cluster.routing.allocation.disk.watermark.low: 1gb
      cluster.routing.allocation.disk.watermark.high: 500mb
      cluster.routing.allocation.disk.watermark.flood_stage: 250mb
    ports:
      - 127.0.0.1:${OPENSEARCH_PORT:-9200}:9200
    volumes:
      - data:/usr/share/opensearch/data
    ulimits:
      nofile: 65536
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      retries: 36

volumes:
  data:
