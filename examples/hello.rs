use reverk::{Client, Context, Job, Runner};

#[derive(serde::Serialize, serde::Deserialize)]
struct Greet {
    name: String,
}

impl Job for Greet {
    const NAME: &'static str = "Greet";
}

fn main() -> reverk::Result<()> {
    Client::from_env()?.enqueue(&Greet { name: "Ada".into() })?;

    Runner::from_env()?
        .register(|job: Greet, _: &Context| {
            println!("hi {}", job.name);
            Ok(())
        })
        .run_until_signal()
}
