# The services that `citelake papers tei` and `tei-batch` call, on their default ports.
# Neither has any authentication, so they listen only on localhost.
services:
  grobid:
    # The -full image is more accurate, but is about 8 GB and runs best on a GPU.
    image: grobid/grobid:0.8.2-crf
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:8070:8070"]
  pub2tei:
    image: grobid/pub2tei:0.2
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:8060:8060"]
