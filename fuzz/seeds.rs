//! Writes the first corpus, the assembled defects and a sound recording of two chunks, into the folder that is given.

use jfr_testdata::assemble::Chunk;

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).expect("usage: seeds FOLDER"));
    std::fs::create_dir_all(&folder)?;
    let sound = [Chunk::at(0).bytes(), Chunk::at(1).bytes()].concat();
    let seeds = jfr_testdata::defects::all().into_iter().map(|defect| defect.bytes).chain([sound]);
    seeds.enumerate().try_for_each(|(nth, bytes)| std::fs::write(folder.join(format!("seed-{nth}")), bytes))
}
