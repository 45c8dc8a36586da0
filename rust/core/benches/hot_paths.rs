//! The loops in which the library spends its time, each on one thread.

use criterion::{Criterion, criterion_group, criterion_main};
use volsamp_core::design::{self, RunList, Walk};
use volsamp_core::finite::{Span, Symmetric, Tables};
use volsamp_core::kernel::{Kernel, Profile, Stationary};
use volsamp_core::linalg::Matrix;
use volsamp_core::random::{stream, uniform};
use volsamp_core::tensor::{Axis, Family, Tensor};
use volsamp_core::tridiagonal::eigenvalues;
use volsamp_core::up_down::Chain;
use volsamp_core::{Task, chain_rule};

fn random(rows: usize, columns: usize) -> Matrix {
    let mut rng = stream(0);
    Matrix::from_fn(rows, columns, |_, _| 2.0 * uniform(&mut rng) - 1.0)
}

fn sampling(bench: &mut Criterion) {
    let (task, rng) = (&Task::default(), &mut stream(0));
    for side in [10, 32] {
        let waves = (0..side).map(|k| (k / 2 + 1) as f64 * [1.0, -1.0][k % 2]).collect();
        let axis = Axis { family: Family::Waves(waves), cuts: (0..=side).collect(), squares: Vec::new() };
        let indices: Vec<usize> = (0..side * side).flat_map(|k| [k / side, k % side]).collect();
        let tensor = Tensor::new(vec![axis.into(); 2], &indices).unwrap();
        let name = format!("chain rule, {} points", side * side);
        bench.bench_function(&name, |b| b.iter(|| chain_rule::sample(task, &tensor, rng)));
    }
    let cosine = |k: usize, item: usize| {
        (std::f64::consts::PI * (k + 1) as f64 * (item as f64 + 0.5) / 2e4).cos() / 100.0
    };
    let (basis, tables) = (Matrix::from_fn(200, 20_000, cosine), &Tables::new(200));
    let span = Span { basis: basis.as_ref(), tables, chosen: (0..200).collect() };
    bench.bench_function("finite projection, 200 items", |b| b.iter(|| span.sample(task, rng)));
    let entries = random(2000, 1);
    bench.bench_function("tridiagonal eigenvalues, 2000", |b| {
        b.iter(|| eigenvalues(task, entries.col_as_slice(0), &[1.0; 1999]))
    });
    bench.bench_function("symmetric polynomials, 3000 by 300", |b| {
        b.iter(|| Symmetric::new(task, vec![0.5; 3000], 300))
    });
}

fn kernels(bench: &mut Criterion) {
    let (task, rng, points) = (&Task::default(), &mut stream(0), random(5, 3000));
    let (kernel, some) =
        (&Stationary::new(Profile::Gaussian, vec![1.0; 5], Vec::new()), points.subcols(0, 500));
    bench.bench_function("Gaussian kernel, 500 by 500", |b| b.iter(|| kernel.gram(some, some)));
    let chain = Chain {
        kernel,
        points: points.as_ref(),
        weights: &[1.0; 3000],
        fixed: 0,
        pool: 1000,
        size: 100,
        resize: false,
    };
    bench.bench_function("up-down chain, 2000 steps on 100", |b| b.iter(|| chain.run(task, rng)));
}

fn designs(bench: &mut Criterion) {
    let (task, rng) = (&Task::default(), &mut stream(0));
    let (features, prior, start) = (random(20, 20_000), Matrix::zeros(20, 20), Vec::from_iter(0..40));
    let criterion = &design::Criterion { prior: prior.as_ref(), trace: None };
    let list = RunList { features: features.subcols(0, 500), replicates: true };
    let walk = &Walk { steps: 500, tenure: 10.0, deadline: None, target: f64::INFINITY };
    bench.bench_function("tabu, 500 steps on 500 candidates", |b| {
        b.iter(|| list.walk(task, criterion, walk, &start, rng))
    });
    bench.bench_function("relaxation, 20,000 candidates", |b| {
        b.iter(|| {
            design::relax(task, criterion, features.as_ref(), (start.clone(), vec![0.025; 40]), 1e-6, 1e12)
        })
    });
}

criterion_group!(name = all; config = Criterion::default().sample_size(10); targets = sampling, kernels, designs);
criterion_main!(all);
