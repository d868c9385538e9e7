{% macro symbol(name, kind, options) %}
<symbol name="{{ name }}" type="{{ kind }}"><layer class="Simple{{ kind | title }}"><Option type="Map">
  {% for key, value in options.items() %}
  <Option name="{{ key }}" type="QString" value="{{ value }}"/>
  {% endfor %}
</Option></layer></symbol>
{% endmacro %}
