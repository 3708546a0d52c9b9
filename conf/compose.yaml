# The services that `citelake papers tei` and `tei-batch` call, at the ports that they expect.
# Neither has any authentication, so they listen on this machine alone.
services:
  grobid:
    # The -full image is more accurate, has about 8 GB, and wants a GPU.
    image: grobid/grobid:0.8.2-crf
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:8070:8070"]
  pub2tei:
    image: grobid/pub2tei:0.2
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:8060:8060"]
