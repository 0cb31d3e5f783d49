//! Turns a blinker. With the net compiled by `--emit static --name life -o liblife.a`:
//!
//!     rustc --edition 2021 main.rs -L . -o blinker

mod doppio;

#[link(name = "life", kind = "static")]
extern "C" {
    fn life_model() -> &'static doppio::Model;
}

fn main() -> Result<(), String> {
    let mut life = doppio::Instance::new(unsafe { life_model() })?;
    let shape = [1, 1, 3, 3];
    let board = [0., 0., 0., 1., 1., 1., 0., 0., 0.];
    let mut next = [0.; 9];
    life.run(
        "run",
        &[doppio::input(&board, &shape)],
        &mut [doppio::result(&mut next, &shape)],
    )?;
    for row in next.chunks(3) {
        let cells = row.iter().map(|&cell| if cell > 0.5 { '#' } else { '.' });
        println!("{}", cells.collect::<String>());
    }
    Ok(())
}
