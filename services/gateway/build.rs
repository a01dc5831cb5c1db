fn main() {
    // The dashboard is embedded, and the macro that does so cannot see a new file by itself.
    println!("cargo::rerun-if-changed=../../dashboard/dist");
}
