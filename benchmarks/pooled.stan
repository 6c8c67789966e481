// The pooled model on the raw scores, written apart from the R sampler: it keeps the means and
// the sample effects that the sampler integrates out.
data {
  int N; int S; int C; int M;
  vector[N] y;
  int sample_of[N];
  int cell_of[S];
  int model_of[C];
  vector[C] x;
  vector[2] centre;
}
parameters {
  vector[C] mu;
  vector[S] effect;
  vector[2] intercept;
  vector[2] slope;
  vector<lower=0>[2] model_scale;
  vector<lower=0>[2] cell_scale;
  vector[M] model_z[2];
  vector[C] cell_z[2];
}
transformed parameters {
  vector[C] log_sd[2];
  for (k in 1:2)
    log_sd[k] = intercept[k] + slope[k] * x + model_scale[k] * model_z[k][model_of]
      + cell_scale[k] * cell_z[k];
}
model {
  vector[S] sample_mean = mu[cell_of] + exp(log_sd[2][cell_of]) .* effect;
  vector[S] sd_train = exp(log_sd[1][cell_of]);
  intercept ~ normal(centre, 2);
  slope ~ normal(0, 1);
  model_scale ~ normal(0, 1);
  cell_scale ~ normal(0, 0.5);
  for (k in 1:2) {
    model_z[k] ~ normal(0, 1);
    cell_z[k] ~ student_t(3, 0, 1);
  }
  effect ~ normal(0, 1);
  y ~ normal(sample_mean[sample_of], sd_train[sample_of]);
}
