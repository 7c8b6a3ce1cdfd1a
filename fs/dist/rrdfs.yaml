# The configuration of rrdfs.service; `systemctl reload rrdfs` applies it.
# Every key is optional. See `man rrdfs.yaml`, and for the values in force,
# /var/lib/metrics/.rrdfs/config.yaml.

sync: 1s

# rrdcached: {listen: "unix:/run/rrdfs/rrdcached.sock"}
# forward: {url: "http://127.0.0.1:8428/api/v1/write"}
