# shellcheck shell=bash
# Builds as a user would who has the oldest Rust that the crate supports. Needs install.sh.

# Prints the directory with the programs of Rust $1, from rustup or else from conda-forge.
find_rust() {
    local prefix=$CARGO_TARGET_DIR/rust-$1
    if [ -x "$prefix/bin/cargo" ]; then
        echo "$prefix/bin"
    elif have rustup && rustup toolchain install --no-self-update --profile minimal "$1" &>/dev/null; then
        dirname "$(rustup which --toolchain "$1" cargo)"
    elif have micromamba && quietly micromamba create -y -p "$prefix" -c conda-forge "rust=$1"; then
        echo "$prefix/bin"
    else
        return 1
    fi
}

use_oldest_rust() {
    local version programs
    # Not the usual directory: there cargo would take the packaged sources' build for the checkout's.
    CARGO_TARGET_DIR=$(target_dir)/package-check
    export CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    if programs=$(find_rust "$version"); then
        # conda-forge's build would look for conda's own C compiler.
        export PATH=$programs:$PATH RUSTFLAGS='-C linker=cc'
    else
        say "warning: neither rustup nor micromamba could get Rust $version; it is not checked."
    fi
    rustc --version
}
