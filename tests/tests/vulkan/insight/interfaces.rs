//! `VK_KHR_performance_query` and `VK_KHR_pipeline_executable_properties`.

use ash::khr::{performance_query, pipeline_executable_properties};

use crate::common::*;

#[test]
fn a_performance_query_gives_the_counters_that_it_names() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let table = performance_query::Instance::new(loader(), &gpu.instance);
    let count = call!(
        table.enumerate_physical_device_queue_family_performance_query_counters_len(gpu.physical_device, 0)
    );
    let (mut counters, mut descriptions) =
        (vec![Default::default(); count.unwrap()], vec![Default::default(); count.unwrap()]);
    call!(table.enumerate_physical_device_queue_family_performance_query_counters(
        gpu.physical_device,
        0,
        &mut counters,
        &mut descriptions
    ))
    .unwrap();
    let index = |name| descriptions.iter().position(|it| it.name_as_c_str() == Ok(name)).unwrap() as u32;
    let indices = [c"tiles", c"draws", c"fragments_shaded", c"quads"].map(index);
    let mut chosen = vk::QueryPoolPerformanceCreateInfoKHR::default().counter_indices(&indices);
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::PERFORMANCE_QUERY_KHR).query_count(1);
    let pool = call!(gpu.device.create_query_pool(&info.push_next(&mut chosen), None)).unwrap();
    gpu.on_drop(move |device| call!(device.destroy_query_pool(pool, None)));
    call!(gpu.device.reset_query_pool(pool, 0, 1));

    let (pass, shaders, blend) = (gpu.canvas(SIDE, SIDE), [full_screen(), white()], additive());
    gpu.run(|cmd| {
        cmd.bind(&pass.pipeline(&Graphics { blend: &blend, ..Graphics::new(&shaders) }));
        cmd.render(&pass, || cmd.draw(0..3));
        call!(gpu.device.cmd_begin_query(cmd.raw, pool, 0, Default::default()));
        cmd.render(&pass, || (0..2).for_each(|_| cmd.draw(0..3)));
        call!(gpu.device.cmd_end_query(cmd.raw, pool, 0));
    });
    let mut results = [[0u64; 4]];
    call!(gpu.device.get_query_pool_results(pool, 0, &mut results, vk::QueryResultFlags::WAIT)).unwrap();
    assert_eq!(results, [[4, 2, 2 * SIDE * SIDE, SIDE * SIDE / 2].map(u64::from)]);
}

#[test]
fn a_pipeline_shows_its_statistics_and_its_code() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let source = "layout(binding = 0) buffer B { float data[]; }; shared float kept[16];
        void main() { kept[int(data[0])] = sqrt(data[1]); barrier(); data[2] = kept[3]; }";
    let pipeline = gpu.compute(&Stage::Compute.glsl(source), &[Binding::Storage(gpu.zeroed::<f32>(4))]).raw;
    let table = pipeline_executable_properties::Device::new(&gpu.instance, &gpu.device);
    let all =
        call!(table.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)))
            .unwrap();
    assert_eq!(all.iter().map(|it| it.stages).collect::<Vec<_>>(), [vk::ShaderStageFlags::COMPUTE]);

    let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
    let statistics = call!(table.get_pipeline_executable_statistics(&info)).unwrap();
    let value = |name| call!(statistics.iter().find(|it| it.name_as_c_str() == Ok(name)).unwrap().value.u64);
    assert_eq!([c"Special instructions", c"Shared bytes", c"Loops"].map(value), [1, 64, 0]);

    let mut forms = call!(table.get_pipeline_executable_internal_representations(&info)).unwrap();
    let mut texts: Vec<_> = forms.iter().map(|form| vec![0u8; form.data_size]).collect();
    forms.iter_mut().zip(&mut texts).for_each(|(form, text)| form.p_data = text.as_mut_ptr().cast());
    let (fill, mut count) =
        (table.fp().get_pipeline_executable_internal_representations_khr, forms.len() as u32);
    assert_eq!(call!(fill(gpu.device.handle(), &info, &mut count, forms.as_mut_ptr())), vk::Result::SUCCESS);
    assert_eq!(texts.len(), 2);
    for (text, word) in
        texts.iter().zip(["fsqrt", if cfg!(target_arch = "aarch64") { "fsqrt v" } else { "vsqrt" }])
    {
        assert!(String::from_utf8_lossy(text).contains(word) && text.ends_with(&[0]));
    }
}
