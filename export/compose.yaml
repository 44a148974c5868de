# The stock image on a folder of numbered versions, where it picks up each new one, and the front
# door that gives it the APIs of DeepL and LibreTranslate:
#   EXPORT_BASE=/absolute/path/to/BASE docker compose --file export/compose.yaml up
# For TensorFlow Serving alone, end the command with `up serving`.
# Neither service asks for a key, so only this machine reaches them until you say otherwise.
name: translator

services:
  serving:
    image: tensorflow/serving:2.20.0
    platform: linux/amd64  # The only build, and it needs AVX. For Apple Silicon, see docs/serving.md.
    # docs/serving.md gives the reason for each flag, and for leaving batching off.
    command:
      - --rest_api_timeout_in_ms=600000
      - --rest_api_num_threads=33
      - --grpc_max_threads=33
      - --tensorflow_intra_op_parallelism=1
      - --tensorflow_inter_op_parallelism=16
    environment:
      MODEL_NAME: translator
      TF_ENABLE_ONEDNN_OPTS: "1"
    volumes:
      - &versions
        type: bind
        source: ${EXPORT_BASE:?Set EXPORT_BASE to the absolute path of the folder of versions}
        target: /models/translator
        read_only: true
    ports:
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    init: true
    restart: unless-stopped

  front-door:
    build:
      context: ..
      dockerfile: export/front_door.Dockerfile
    command:
      - /models/translator
      - --tf-serving
      - serving:8500
      - --host
      - 0.0.0.0
      - --open
      - --allow-host
      - front-door
      - --data
      - /data
    volumes:
      - *versions
      - glossaries:/data
    ports:
      - "127.0.0.1:5000:5000"
    depends_on: [serving]
    init: true
    stop_grace_period: 2m  # It finishes the requests that it has accepted.
    restart: unless-stopped

volumes:
  glossaries:
