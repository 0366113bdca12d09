version: 2
project_name: chatferry

before:
  hooks:
    - mkdir -p bin/completions
    - sh -ec 'for shell in bash zsh fish powershell; do go run ./cmd/chatferry completion $shell >bin/completions/chatferry.$shell; done'
    - sh -ec 'for shell in bash zsh fish powershell; do go run ./cmd/fix-video --completion $shell >bin/completions/fix-video.$shell; done'

builds:
  - &build
    id: chatferry
    binary: chatferry
    main: ./cmd/chatferry
    env: [CGO_ENABLED=0]
    goos: [darwin, linux, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    mod_timestamp: "{{ .CommitTimestamp }}"
    ldflags:
      - -s -w
      - -X github.com/chatferry/chatferry/internal/version.release={{ .Version }}
      # Only a real release looks for newer ones.
      - -X github.com/chatferry/chatferry/internal/version.releaseURL={{ if not .IsSnapshot }}https://api.github.com/repos/chatferry/chatferry/releases/latest{{ end }}
  - <<: *build
    id: fix-video
    binary: fix-video
    main: ./cmd/fix-video
  - <<: *build
    id: beeper-watch
    binary: beeper-watch
    main: ./cmd/beeper-watch

# The bundle takes one macOS binary for both processors. Its hook runs after every build and before the checksums.
universal_binaries:
  - id: universal
    ids: [chatferry]
    hooks:
      post: go run ./internal/release dist {{ .Version }}

# File names carry no version, so that releases/latest/download/NAME always works.
archives:
  - ids: &commands [chatferry, fix-video, beeper-watch]
    name_template: "chatferry_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - src: bin/completions/*
        dst: completions

nfpms:
  - ids: *commands
    formats: [deb]
    file_name_template: "chatferry_{{ .Os }}_{{ .Arch }}"
    description: Send and fetch chat files, with phone video fixed so that it plays
    homepage: https://github.com/chatferry/chatferry
    maintainer: The chatferry authors
    license: MIT
    section: utils
    dependencies: [ffmpeg]
    contents:
      - src: LICENSE
        dst: /usr/share/doc/chatferry/copyright
      - src: bin/completions/chatferry.bash
        dst: /usr/share/bash-completion/completions/chatferry
      - src: bin/completions/chatferry.zsh
        dst: /usr/share/zsh/vendor-completions/_chatferry
      - src: bin/completions/chatferry.fish
        dst: /usr/share/fish/vendor_completions.d/chatferry.fish
      - src: bin/completions/fix-video.bash
        dst: /usr/share/bash-completion/completions/fix-video
      - src: bin/completions/fix-video.zsh
        dst: /usr/share/zsh/vendor-completions/_fix-video
      - src: bin/completions/fix-video.fish
        dst: /usr/share/fish/vendor_completions.d/fix-video.fish

checksum:
  name_template: checksums.txt
  extra_files: &bundle
    - glob: dist/chatferry.mcpb
    - glob: dist/server.json

release:
  github:
    owner: chatferry
    name: chatferry
  prerelease: auto
  extra_files: *bundle
