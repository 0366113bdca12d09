#!/bin/sh
# Makes the pictures in this folder. Needs heif-enc, and an ffmpeg with libx265, libaom and libwebp.
# Each shows the test card: red and green above blue and yellow. Where there is alpha, the yellow is transparent.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
ff() { ffmpeg -v error -y "$@"; }

# card WIDTH HEIGHT prints the filters that draw it.
card() {
	echo "color=s=$1x$2:r=10,format=gbrap,geq=r='255*eq(lt(X,W/2),lt(Y,H/2))':g='255*gte(X,W/2)'" |
		tr -d '\n'
	echo ":b='255*lt(X,W/2)*gte(Y,H/2)':a='255*(1-gte(X,W/2)*gte(Y,H/2))'"
}
ff -f lavfi -i "$(card 128 96)" -frames:v 1 -pix_fmt rgba "$work/alpha.png"
ff -f lavfi -i "$(card 128 96)" -frames:v 1 -pix_fmt rgb24 "$work/card.png"
ff -f lavfi -i "$(card 128 96)" -frames:v 1 -pix_fmt rgb48be "$work/deep.png"

for format in heic avif; do
	heif-enc -q 90 -o "card.$format" "$work/card.png"
	heif-enc -q 90 -o "alpha.$format" "$work/alpha.png"
done
heif-enc -q 90 -b 10 -o 10bit.heic "$work/deep.png"
# In place of the yellow is half-transparent white, which multiplied by its alpha is mid-grey.
veil="if(gte(X,W/2)*gte(Y,H/2),128"
ff -i "$work/card.png" -vf "format=gbrap,geq=r='$veil,r(X,Y))':g='$veil,g(X,Y))':b='$veil,b(X,Y))':a='$veil,255)'" -pix_fmt rgba64be "$work/veiled.png"
heif-enc -q 90 -b 10 --premultiplied-alpha -o premultiplied.heic "$work/veiled.png"

# Four tiles, one frame each, from which tests build tiled pictures.
tiles="$(card 128 128),untile=2x2,scale=out_color_matrix=bt709:out_range=tv,format=yuv420p"
ff -f lavfi -i "$tiles" -frames:v 4 -c:v libx265 -x265-params keyint=1:info=0:log-level=none -tag:v hvc1 -bitexact tiles-hevc.mp4
ff -f lavfi -i "$tiles" -frames:v 4 -c:v libaom-av1 -g 1 -bitexact tiles-av1.mp4

ff -i "$work/card.png" -q:v 95 card.webp
ff -i "$work/alpha.png" -lossless 1 alpha.webp
# Half a second of the card, then half a second of it upside down.
ff -f lavfi -i "$(card 128 96),format=rgb24,vflip=enable='gte(n,5)'" -frames:v 10 -c:v libwebp_anim -q:v 95 animated.webp
